FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin conclave && cp target/release/conclave /conclave

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/conclave conclave \
    && install -d -o conclave -g conclave /var/lib/conclave
COPY --from=build /conclave /usr/local/bin/conclave
COPY LICENSE /usr/share/doc/conclave/
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Only this folder and /tmp are written to.
ENV CONCLAVE_HOME=/var/lib/conclave CONCLAVE_HTTP=0.0.0.0:8080 CONCLAVE_GRPC=0.0.0.0:50051
EXPOSE 8080 50051
# tini reaps the helpers that a cancelled git leaves behind.
ENTRYPOINT ["tini", "--", "conclave"]
CMD ["serve"]
