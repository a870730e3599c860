# UNTESTED: this image has been neither built nor run. docs/amd.md has the commands.
#
# It builds the conformance suite and the samples where there is Rust and no ROCm, and runs them
# where there is ROCm and no Rust.
ARG ROCM=7.0

FROM rust:1-bookworm AS build
ARG TARGETS=default
WORKDIR /tercet
COPY . .
RUN tercet() { cargo run --locked -p cargo-tercet -- "$@" --locked --release \
      --offload-targets "$TARGETS" --message-format json-render-diagnostics; } && \
    executable() { sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'; } && \
    cp "$(tercet test --no-run -p tercet-tests --test suite | executable)" /suite && \
    cp "$(tercet build -p tercet-samples | executable)" /tercet-samples

FROM rocm/dev-ubuntu-24.04:${ROCM}
COPY --from=build /suite /tercet-samples /usr/local/bin/
ENV TERCET_DEVICE=hip
CMD ["suite"]
