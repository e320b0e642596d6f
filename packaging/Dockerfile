# From the repository root: docker build -f packaging/Dockerfile -t retrial .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
# Copied before the sources, so that the toolchain layer stays cached when they change.
COPY scripts/toolchain /source/scripts/
RUN /source/scripts/toolchain install /opt/toolchain gcc cmake
ENV PATH=/opt/toolchain/bin:$PATH
COPY . /source
RUN /source/scripts/build && cmake --install /source/build --strip --prefix /staged

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /staged/bin /usr/local/bin
COPY --from=build /staged/share/doc /usr/local/share/doc
WORKDIR /job
ENTRYPOINT ["retrial"]
