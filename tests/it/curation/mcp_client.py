"""Drives a server with the official MCP client, and prints its tools and each call's result.

usage: mcp_client.py CALLS_JSON PROGRAM [ARGUMENT...]
"""

import asyncio
import json
import os
import sys

from mcp import Client, MCPError, StdioServerParameters


async def call(client, name, arguments):
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        return {"error": str(error)}
    return {"error": result.content[0].text} if result.is_error else result.structured_content


async def main():
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:], env=dict(os.environ))
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await call(client, *planned) for planned in json.loads(sys.argv[1])]
    print(json.dumps({"tools": tools, "results": results}))


asyncio.run(main())
