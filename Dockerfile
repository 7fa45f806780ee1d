FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build \
      -ldflags "-s -w -X github.com/mnemowatch/mnemowatch/internal/version.release=$VERSION" -o /out/mnemowatch . \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/mnemowatch /usr/local/bin/mnemowatch
COPY --from=build --chown=65532:65532 /out/data /data
ENV MNEMOWATCH_DATA=/data MNEMOWATCH_ADDR=0.0.0.0:8741
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8741
ENTRYPOINT ["mnemowatch"]
CMD ["serve"]
