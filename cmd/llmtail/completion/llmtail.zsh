#compdef llmtail
# Commands and flags come from the program, and anything else is a file.
_llmtail() {
  local -a choices
  if ((CURRENT == 2)); then
    choices=(${(f)"$(${words[1]} --generate-bash-completion 2>/dev/null)"})
  elif [[ ${words[CURRENT]} == -* ]]; then
    choices=(${(f)"$(${words[1]} ${words[2]} - --generate-bash-completion 2>/dev/null)"})
  else
    _files
    return
  fi
  _describe llmtail choices
}
if [[ ${funcstack[1]} == _llmtail ]]; then _llmtail "$@"; else compdef _llmtail llmtail; fi
