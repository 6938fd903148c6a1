"""Pydantic, made to speak of files, lines and remedies."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from kernel_ledger.core.document import Path, line_of
from kernel_ledger.core.problems import CheckError, unknown


class Mistake(ValueError):
    """Something wrong at a path of keys. Whoever holds the document turns that into a line."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: Path = path

    def located(self, data: Any, file: str, line: int = 1, kernel: str | None = None) -> CheckError:
        return CheckError(str(self), file=file, line=line_of(data, self.path, line), kernel=kernel)


@contextmanager
def at(*path: str | int) -> Iterator[None]:
    """Place any ValueError that is raised inside."""
    try:
        yield
    except ValueError as error:
        raise Mistake(str(error), *path, *getattr(error, "path", ())) from None


class Keys(BaseModel):
    """A YAML map with a fixed set of keys."""

    model_config = ConfigDict(extra="forbid", defer_build=True)
    noun: ClassVar[str] = "key"

    @model_validator(mode="before")
    @classmethod
    def _spelling(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = _key_names(cls)
            for key in (key for key in data if key not in known):
                message = unknown(cls.noun, key, known)
                if data[key] is None:
                    message += "; if it is the end of a value with a comma in it, quote that value"
                raise PydanticCustomError("key", "{message}", {"message": message, "key": key})
        return data


@cache
def _key_names(keys: type[Keys]) -> dict[str, None]:
    return dict.fromkeys(field.alias or name for name, field in keys.model_fields.items())


_Keys = TypeVar("_Keys", bound=Keys)

# Pydantic's kinds of error. The braces hold names from an error's context.
_PLAINLY = {
    "dict_type": "should be a map of keys and values",
    "model_type": "should be a map of keys and values",
    "list_type": "should be a list",
    "tuple_type": "should be a list",
    "string_type": "should be text",
    "string_pattern_mismatch": "should not be empty",
    "finite_number": "should be finite",
    "greater_than": "should be above {gt:g}",
    "greater_than_equal": "should be {ge:g} or more",
    "less_than": "should be below {lt:g}",
    "less_than_equal": "should be {le:g} or less",
    "literal_error": "should be {expected}",
    **dict.fromkeys(["float_type", "float_parsing"], "should be a number"),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "should be a whole number"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "should be true or false"),
}


def validate(keys: type[_Keys], data: Any) -> _Keys:
    try:
        return keys.model_validate(data)
    except ValidationError as errors:
        error = errors.errors()[0]
    path, context = error["loc"], error.get("ctx", {})
    names = ".".join(key for key in path if isinstance(key, str) and key != "*")
    if error["type"] == "key":
        raise Mistake(context["message"], *path, context["key"])
    if error["type"] == "missing":
        raise Mistake(
            f"`{names}` is missing {'a value' if isinstance(path[-1], int) else 'here'}; add it",
            *path,
        )
    if error["type"] == "value_error":
        raise Mistake(f"{names}: {context['error']}", *path)
    if names == "version":
        remedy = "write 1 or 2, or upgrade kernel-ledger"
        raise Mistake(f"the version is {_shown(error['input'])}; {remedy}", *path)
    if error["type"] == "too_long":
        has = len(error["input"]) if isinstance(error["input"], Sized) else context["actual_length"]
        limit = context["max_length"]
        raise Mistake(f"{names}: has {has:,} values, and the limit is {limit:,}", *path)
    if error["type"] == "too_short":
        raise Mistake(f"{names}: is empty; give it a value, or drop the key", *path)
    cause = _PLAINLY.get(error["type"], "should be something else").format(**context)
    raise Mistake(f"{names or 'this'}: {cause}, but is {_shown(error['input'])}", *path)


def on_demand(form: Any) -> GetPydanticSchema:
    """For keys that few contracts have. They are slow to build, so that waits for a value."""
    adapter = cache(partial(TypeAdapter, form))
    checked = core_schema.no_info_plain_validator_function(lambda v: adapter().validate_python(v))
    return GetPydanticSchema(
        lambda _, handler: dict(checked), lambda _, describe: describe(adapter().core_schema)
    )


def expected(what: str) -> WrapValidator:
    """One plain message for a union, in place of one for each of its members."""

    def check(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {what}, but is {_shown(value)}") from None

    return WrapValidator(check)


def one_or_more(item: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=item | list[item],
    )


def not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, but is {_shown(value)}")
    return value


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "empty", True: "true", False: "false"}[value]
    return "a map" if isinstance(value, dict) else f"{value!r:.60}"
