"""Tool calls. `_tools.pyi` has the signatures and the documentation."""

from premask._premask import ToolCall, ToolMessage, Tools, ToolStream

__all__ = ["ToolCall", "ToolMessage", "ToolStream", "Tools"]
