slug: enquiries
name: Enquiries
audience: everyone
model: {name: main}
mcp_servers:
  - {name: books, tools: {head_count: {}}}
