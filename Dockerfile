# llmtail and the CA roots, and nothing else. `packaging/image` gathers the two and builds this.
FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY llmtail /usr/bin/llmtail
COPY --chown=65532:65532 empty /tmp
COPY --chown=65532:65532 empty /var/lib/llmtail
USER 65532:65532
ENV PATH=/usr/bin STATE_DIRECTORY=/var/lib/llmtail
LABEL org.opencontainers.image.title=llmtail \
      org.opencontainers.image.description="LLM request timings from coding agents' logs"
ENTRYPOINT ["/usr/bin/llmtail"]
CMD ["--help"]
