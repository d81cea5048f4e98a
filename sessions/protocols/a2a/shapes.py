"""JSON-RPC's envelope, for the OpenAPI schema. A2A's specification says what is in it."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class JsonRpcRequest(BaseModel):
    jsonrpc: Literal["2.0"]
    id: str | int
    method: str = Field(examples=["SendMessage"])
    params: dict[str, Any] = {}


class JsonRpcError(BaseModel):
    code: int
    message: str
    data: Any = None


class JsonRpcResponse(BaseModel):
    jsonrpc: Literal["2.0"]
    id: str | int | None = None
    result: Any = None
    error: JsonRpcError | None = None
