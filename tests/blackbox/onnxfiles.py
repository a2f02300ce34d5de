"""Writes small ONNX files that the real tools take too, with no package's help.

    dense()                            x [batch, 8] -> MatMul "fc" -> Relu "relu" -> y
    image(("batch", 3, 8, 8))          x -> Conv "conv" -> Relu "relu" -> y
    text()                             input_ids, attention_mask [batch, sequence] -> y
    write(path, dense())               returns the path
    write(path, *dense_external())     the same with its weights in a second file

A dimension is a number, a name, or None for an open one without a name.
"""

import math
import struct

TYPES = {"fp32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "fp16": 10}
TYPES |= {"fp64": 11, "bf16": 16}
PACKED = {"fp32": "f", "fp16": "e", "fp64": "d", "int8": "b", "uint8": "B", "int32": "i"}
PACKED |= {"int64": "q"}


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    """One protobuf field for each value: a number, a text or bytes."""
    out = b""
    for item in values:
        if isinstance(item, int):
            out += varint(number << 3) + varint(item)
        else:
            data = item.encode() if isinstance(item, str) else item
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def value(name, dims, kind="fp32"):
    """An input or output. With dims None, its rank is unknown."""
    each = (
        b"" if dim is None else field(1 if isinstance(dim, int) else 2, dim) for dim in dims or ()
    )
    shape = b"" if dims is None else field(2, field(1, *each))
    return field(1, name) + field(2, field(1, field(1, TYPES[kind]) + shape))


def weights(dims, kind="fp32", seed=0):
    numbers = [(at * 7 + seed) % 11 for at in range(math.prod(dims))]
    if kind == "bf16":
        return b"".join(struct.pack("<f", number / 16)[2:] for number in numbers)
    scaled = [number / 16 for number in numbers] if kind.startswith("fp") else numbers
    return struct.pack(f"<{len(numbers)}{PACKED[kind]}", *scaled)


def tensor(name, dims, kind="fp32", seed=0, **external):
    """With location=, and perhaps offset= and length=, its data is external."""
    head = field(1, *dims) + field(2, TYPES[kind]) + field(8, name)
    if not external:
        return head + field(9, weights(dims, kind, seed))
    entries = (field(1, key) + field(2, str(item)) for key, item in external.items())
    return head + field(13, *entries) + field(14, 1)


def node(operator, inputs, outputs, name="", attributes=(), **numbers):
    """`attributes` are encoded already; keywords become attributes of one integer."""
    plain = (field(1, key) + field(3, item) + field(20, 2) for key, item in numbers.items())
    names = field(1, *inputs) + field(2, *outputs) + field(3, name) + field(4, operator)
    return names + field(5, *attributes, *plain)


def graph(nodes, inputs, outputs, tensors=()):
    ends = field(11, *inputs) + field(12, *outputs)
    return field(1, *nodes) + field(2, "graph") + field(5, *tensors) + ends


def model(body, opset=17):
    return field(1, 8) + field(2, "onnxfiles") + field(7, body) + field(8, field(2, opset))


def dense(batch="batch", width=8, kind="fp32", seed=0, name="x", **external):
    nodes = [node("MatMul", [name, "w"], ["h"], "fc"), node("Relu", ["h"], ["y"], "relu")]
    ends = [value(name, [batch, width], kind)], [value("y", [batch, width], kind)]
    return model(graph(nodes, *ends, [tensor("w", [width, width], kind, seed, **external)]))


def dense_external(location="weights.bin", width=8, seed=0):
    """The model, and its other files by their paths."""
    data = weights([width, width], seed=seed)
    return dense(width=width, location=location, offset=0, length=len(data)), {location: data}


def image(dims=("batch", 3, 8, 8), kind="fp32", seed=0, name="x"):
    nodes = [node("Conv", [name, "w"], ["h"], "conv"), node("Relu", ["h"], ["y"], "relu")]
    ends = [value(name, dims, kind)], [value("y", [dims[0], 4, *dims[2:]], kind)]
    return model(graph(nodes, *ends, [tensor("w", [4, dims[1], 1, 1], kind, seed)]))


def text(dims=("batch", "sequence"), kind="fp32", words=128):
    nodes = [
        node("Mul", ["input_ids", "attention_mask"], ["kept"], "mask"),
        node("Gather", ["table", "kept"], ["h"], "embed", axis=0),
        node("MatMul", ["h", "w"], ["y"], "fc"),
    ]
    inputs = [value(name, dims, "int64") for name in ("input_ids", "attention_mask")]
    tensors = [tensor("table", [words, 8], kind), tensor("w", [8, 8], kind)]
    return model(graph(nodes, inputs, [value("y", [*dims, 8], kind)], tensors))


def holding(attribute):
    """A graph whose one node has that attribute."""
    return graph([node("Constant", [], ["y"], attributes=[attribute])], [], [value("y", [1])])


def only(weight):
    return graph([], [], [], [weight])


# For each place where a tensor can be: what makes a model with a given tensor there.
PLACES = {
    "weight": lambda t: model(only(t)),
    "sparse values": lambda t: model(field(15, field(1, t))),
    "sparse indices": lambda t: model(field(15, field(2, t))),
    "attribute": lambda t: model(holding(field(5, t))),
    "attribute list": lambda t: model(holding(field(10, t))),
    "sparse attribute": lambda t: model(holding(field(22, field(1, t)))),
    "sparse attribute list": lambda t: model(holding(field(23, field(2, t)))),
    "subgraph": lambda t: model(holding(field(6, only(t)))),
    "subgraph list": lambda t: model(holding(field(11, holding(field(5, t))))),
    "function": lambda t: dense() + field(25, field(7, field(5, field(5, t)))),
    "function default": lambda t: dense() + field(25, field(11, field(5, t))),
    "training start": lambda t: dense() + field(20, field(1, only(t))),
    "training step": lambda t: dense() + field(20, field(2, only(t))),
}


def write(path, content, others=None):
    for name, data in {path.name: content, **(others or {})}.items():
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_bytes(data)
    return path
