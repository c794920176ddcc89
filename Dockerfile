# docker build -t stuntbox .
# docker run -e STUNTBOX_ADMIN_KEY -p 127.0.0.1:7878:7878 -p 127.0.0.1:2525:2525 stuntbox
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM debian:bookworm-slim
# The roots are for calls to a model.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/bin/stuntbox /usr/local/bin/
USER 65532:65532
EXPOSE 7878 2525
ENTRYPOINT ["stuntbox"]
CMD ["serve", "--host", "0.0.0.0", "--smtp-port", "2525"]
