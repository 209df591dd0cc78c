"""The OpenAPI document, from the routes' own annotations."""

import re
from typing import Any

import msgspec

from hedgerow import __version__
from hedgerow.protocol.messages import ErrorResponse, RewardResponse
from hedgerow.service.routing import Operation, Page

PARAMETER = re.compile(r"{(\w+)(?::\w+)?}")
REFERENCE = "#/components/schemas/{name}"


def document(routes: dict[str, dict[str, Operation]]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema(kind: Any) -> dict[str, Any]:
        (described,), named = msgspec.json.schema_components([kind], ref_template=REFERENCE)
        components.update(named)
        return described

    def json_of(*kinds: Any) -> dict[str, Any]:
        described = {"anyOf": list(map(schema, kinds))} if kinds[1:] else schema(kinds[0])
        return {"content": {"application/json": {"schema": described}}}

    def describe(path: str, operation: Operation) -> dict[str, Any]:
        text = {"type": "string", "minLength": 1}
        parameters = [
            {"name": n, "in": "path", "required": True, "schema": text} for n in PARAMETER.findall(path)
        ]
        for field in msgspec.structs.fields(operation.query) if operation.query else ():
            parameters.append({"name": field.name, "in": "query", "schema": schema(field.type)})
        answer = {"content": {"text/*": {}}} if operation.answer is Page else json_of(operation.answer)
        refusals = (ErrorResponse, RewardResponse) if operation.answer is RewardResponse else (ErrorResponse,)
        described: dict[str, Any] = {
            "operationId": operation.handler.__name__,
            "summary": operation.handler.__doc__,
            "parameters": parameters,
            "responses": {
                "200": {"description": "Done, and durable.", **answer},
                "4XX": {"description": "Refused. Nothing was learned.", **json_of(*refusals)},
                "503": {"description": "Unavailable. Repeat it with the same id.", **json_of(ErrorResponse)},
            },
        }
        if operation.answer is Page:  # A page may explain its own refusal.
            for response in described["responses"].values():
                response["content"] |= answer["content"]
        if operation.body:
            described["requestBody"] = {"required": True, **json_of(operation.body.type)}
        return described

    paths = {}
    for path, operations in routes.items():
        described = {method.lower(): describe(path, operation) for method, operation in operations.items()}
        paths[PARAMETER.sub(r"{\1}", path)] = described
    schemes = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "hedgerow", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": schemes},
        "security": [{}, {"token": []}],
    }
