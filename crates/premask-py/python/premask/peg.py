"""PEG combinators: one definition that parses a model's output as it streams, and that becomes its grammar."""

from premask._premask import peg as _native

Builder = _native.Builder
Event = _native.Event
Node = _native.Node
Parse = _native.Parse
Parser = _native.Parser
Peg = _native.Peg
Stream = _native.Stream

__all__ = ["Builder", "Event", "Node", "Parse", "Parser", "Peg", "Stream"]
