"""Builds small seeded ONNX graphs, and runs them in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Operators are methods: `g.Relu(g.Add(g.input, g.weights(3)))`.

    An operand is the name of a tensor, an array to store, or integers to store as int64.
    """

    def __init__(self, shape, opset=13, dtype=np.float32, raw=True):
        self.shape, self.opset, self.dtype, self.raw = shape, opset, np.dtype(dtype), raw
        self.input = "x"
        self.nodes, self.stored = [], []
        self.rng = np.random.default_rng(0)

    def weights(self, *shape):
        return np.asarray(self.rng.normal(size=shape), self.dtype)

    def dense(self, value, inputs, outputs):
        weights = self.weights(outputs, inputs) / self.dtype.type(inputs**0.5)
        return self.Gemm(value, weights, self.weights(outputs), transB=1)

    def moved(self, operator, value, since, outputs=1, attributes=None, **lists):
        """An operator whose integer `lists` are attributes before opset `since`, then inputs."""
        attributes = attributes or {}
        if self.opset < since:
            return self.node(operator, value, outputs=outputs, **attributes, **lists)
        return self.node(operator, value, *lists.values(), outputs=outputs, **attributes)

    def node(self, operator, *operands, outputs=1, **attributes):
        names = [f"{operator}{len(self.nodes)}_{index}" for index in range(outputs)]
        operands = [self._name(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, operands, names, **attributes))
        return names[0] if outputs == 1 else names

    def __getattr__(self, operator):
        if not operator[0].isupper():
            raise AttributeError(operator)
        return lambda *operands, **attributes: self.node(operator, *operands, **attributes)

    def model(self, output):
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        inputs = [helper.make_tensor_value_info(self.input, element, self.shape)]
        outputs = [onnx.ValueInfoProto(name=output)]
        graph = helper.make_graph(self.nodes, "test", inputs, outputs, self.stored)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=opsets)

    def samples(self, count=6):
        """Inputs that both the graph's type and float32 hold exactly."""
        shape = one_observation(self.shape)
        return self.rng.normal(size=(count, *shape)).astype(np.float32).astype(self.dtype)

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"stored{len(self.stored)}"
        known = isinstance(operand, np.ndarray | np.generic)
        array = np.asarray(operand) if known else np.array(operand, np.int64)
        if self.raw:
            self.stored.append(numpy_helper.from_array(array, name))
        else:
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            self.stored.append(helper.make_tensor(name, element, array.shape, array.ravel()))
        return name


def marked(graph, value):
    """Appends the shape to the elements, so that a wrong shape shows too."""
    shape = graph.Cast(graph.Shape(value), to=TensorProto.FLOAT)
    return graph.Concat(graph.Reshape(value, [-1]), shape, axis=0)


def one_observation(shape):
    return [size if isinstance(size, int) and size > 0 else 1 for size in shape]


def session(model):
    """Runs the graph as it is written, from a path or from bytes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def run_each(runtime, inputs):
    name = runtime.get_inputs()[0].name
    return np.array([runtime.run(None, {name: np.asarray(one)})[0].ravel() for one in inputs])
