version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive] # GGUF's own names
        text: "var-naming: .*Q[456]_K"
formatters:
  enable: [gofmt]
