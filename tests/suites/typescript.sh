# The Node client and its vitest fixture. The build generates the API's types and runs tsc on the source.

prepare() {
  node_client
}

run() {
  cd clients/typescript
  npx vitest run
}
