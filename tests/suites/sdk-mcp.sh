sdk_suite mcp
