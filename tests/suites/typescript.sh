# The Node client and its vitest fixture. The build generates the API's types and runs tsc on the source.
node_env clients/typescript
cd clients/typescript
npm run --silent build
npx vitest run
