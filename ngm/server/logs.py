"""Logs say where something went wrong, and never with which values."""

import logging
import sys
import threading
import warnings
from typing import Any

from ngm.errors import describe_fault


def keep_values_out_of_logs() -> None:
    """An error's message can quote a cell, so every library's is cut down to its place."""
    usual = logging.getLogRecordFactory()

    def without_values(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = usual(*arguments, **options)
        if record.name != "ngm":
            error = record.exc_info and record.exc_info[1]
            place = f"{record.levelname.capitalize()} at {record.pathname}:{record.lineno}"
            record.msg = f"{place}\n{describe_fault(error)}" if error else place
            record.args, record.exc_info, record.stack_info = (), None, None
        return record

    def show_warning(_: object, category: type, file: str, line: int, *__: object) -> None:
        print(f"{category.__name__} at {file}:{line}", file=sys.stderr)

    def show_fault(fault: threading.ExceptHookArgs) -> None:
        if fault.exc_value is not None:
            print(describe_fault(fault.exc_value), file=sys.stderr)

    logging.setLogRecordFactory(without_values)
    warnings.showwarning = show_warning  # type: ignore[assignment]
    threading.excepthook = show_fault
