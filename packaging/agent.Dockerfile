# An image of the agent. Build it in the folder that has the recorder-only archive.
FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libcurl3-gnutls \
    && rm -rf /var/lib/apt/lists
ADD hearth-recorder-*.tar.gz /opt/
ENTRYPOINT ["/opt/hearth-recorder/bin/hearth", "agent"]
