# bash completion for llmtail: commands and flags come from the program, and anything else is a file.
_llmtail() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --generate-bash-completion 2>/dev/null)
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" - --generate-bash-completion 2>/dev/null)
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _llmtail llmtail
