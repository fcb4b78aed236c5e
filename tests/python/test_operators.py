"""Every operator, in each of its forms, computes what onnxruntime computes."""

import itertools

import numpy as np
import onnx
import pytest
from graphs import Graph, marked
from onnx import TensorProto, numpy_helper

cases = pytest.mark.parametrize
LAST = 2**63 - 1


@cases("trans_a, trans_b, varying", list(itertools.product([0, 1], [0, 1], "AB")))
@cases("bias", [None, (), (4,), (2, 1), (2, 4)])
def test_gemm(agrees, trans_a, trans_b, varying, bias):
    a, b = (3, 2) if trans_a else (2, 3), (4, 3) if trans_b else (3, 4)
    g = Graph([1, 6 if varying == "A" else 12])
    if varying == "A":
        operands = [g.Reshape(g.input, a), g.weights(*b)]
    else:
        operands = [g.weights(*a), g.Reshape(g.input, b)]
    operands += [] if bias is None else [g.weights(*bias)]
    agrees(g, marked(g, g.Gemm(*operands, transA=trans_a, transB=trans_b, alpha=0.3, beta=-1.7)))


@cases("beta", [0.0, 1.0, 0.3])
def test_gemm_whose_bias_is_the_input(agrees, beta):
    g = Graph([1, 4])
    agrees(g, g.Gemm(g.weights(1, 3), g.weights(3, 4), g.input, beta=beta))


def test_gemm_with_leading_axes_in_opset_29(agrees):
    g = Graph([1, 2, 3, 4], opset=29)
    b, c = g.weights(3, 5), g.weights(5)
    agrees(g, g.Gemm(g.input, b, c, transA=1), lambda x: x.swapaxes(-1, -2) @ b + c)


@cases("varying", ["left", "right"])
@cases(
    "left, right",
    [
        ((3,), (3,)),
        ((3,), (3, 4)),
        ((2, 3), (3,)),
        ((2, 3), (3, 4)),
        ((1, 1, 1, 3), (3, 4)),
        ((5, 2, 3), (3, 4)),
        ((2, 3), (5, 3, 4)),
        ((3,), (5, 3, 4)),
        ((5, 2, 3), (3,)),
        ((5, 1, 2, 3), (2, 3, 4)),
    ],
)
def test_matmul(agrees, left, right, varying):
    g = Graph([1, int(np.prod(left if varying == "left" else right))])
    if varying == "left":
        product = g.MatMul(g.Reshape(g.input, left), g.weights(*right))
    else:
        product = g.MatMul(g.weights(*left), g.Reshape(g.input, right))
    agrees(g, marked(g, product))


@cases("operator", ["Add", "Sub", "Mul", "Div"])
@cases("shape", [(), (3,), (2, 1), (1, 2, 3), (4, 1, 1), (2, 4, 2, 1)])
def test_arithmetic_with_a_constant(agrees, operator, shape):
    g = Graph([1, 2, 3])
    value = g.node(operator, g.input, g.weights(*shape))
    if operator != "Div":
        value = g.node(operator, g.weights(*shape), value)
    agrees(g, marked(g, value))


@cases("operator", ["Add", "Sub"])
def test_two_varying_operands_broadcast_together(agrees, operator):
    g = Graph([1, 3])
    agrees(g, marked(g, g.node(operator, g.Transpose(g.Relu(g.input)), g.Neg(g.input))))


@cases("operator", ["Add", "Sub", "Mul", "Div"])
@cases("dtype", [np.float32, np.float64])
def test_arithmetic_between_constants(agrees, operator, dtype):
    g = Graph([1, 3], dtype=dtype)
    agrees(g, g.Add(g.input, g.node(operator, g.weights(2, 1), g.Neg(g.weights(3)))))


def test_a_normaliser_that_adds_epsilon(agrees):
    g = Graph(["batch", 3])
    deviation = g.Add(np.abs(g.weights(3)), np.float32(0.01))
    agrees(g, g.Div(g.Sub(g.input, g.weights(3)), deviation))


@cases("axis, shape", [(1, (2,)), (1, (2, 3)), (2, (3,)), (None, (3, 3)), (None, ())])
def test_broadcasting_before_opset_7(agrees, axis, shape):
    g = Graph([1, 2, 3, 3], opset=6)
    b = g.weights(*shape)
    aligned = b if axis is None else b.reshape(shape + (1,) * (4 - axis - len(shape)))
    agrees(g, g.Sub(g.input, b, broadcast=1, axis=axis), lambda x: x - aligned)


@cases("operator", ["Sum", "Mean"])
@cases("count", [1, 2, 3])
def test_variadic_arithmetic(agrees, operator, count):
    g = Graph([1, 3])
    agrees(g, g.node(operator, *[g.input, g.weights(2, 3), g.Relu(g.input)][:count]))


@cases("axis", [None, 0, 2, 4, -1, -4])
def test_flatten(agrees, axis):
    g = Graph([1, 2, 3, 4])
    agrees(g, marked(g, g.Flatten(g.input, axis=axis)))


@cases("target", [[-1], [0, -1], [0, 0, -1, 2], [4, 0, 3], [-1, 0, 0, 0], [2, -1, 1]])
@cases("opset", [9, 14])
def test_reshape(agrees, target, opset):
    g = Graph([1, 2, 3, 4], opset)
    agrees(g, marked(g, g.Reshape(g.input, target)))


def test_reshape_before_opset_5(agrees):
    g = Graph([1, 6], opset=4)
    value = g.Transpose(g.Reshape(g.input, shape=[-1, 2], consumed_inputs=[0]))
    agrees(g, value, lambda x: x.reshape(3, 2).T)


@cases("opset", [11, 13])
@cases("axes", [None, [0], [2], [-2, 0]])
def test_squeeze(agrees, opset, axes):
    g = Graph([1, 2, 1, 3], opset)
    agrees(g, marked(g, g.moved("Squeeze", g.input, 13, **({"axes": axes} if axes else {}))))


@cases("opset", [11, 13])
@cases("axes", [[0], [-1], [3, 1], [-1, 2, 0]])
def test_unsqueeze(agrees, opset, axes):
    g = Graph([1, 2, 3], opset)
    agrees(g, marked(g, g.moved("Unsqueeze", g.input, 13, axes=axes)))


@cases("perm", [None, [0, 1, 2, 3], [0, 2, 3, 1], [3, 0, 1, 2], [1, 0, 3, 2]])
def test_transpose(agrees, perm):
    g = Graph([1, 2, 3, 4])
    agrees(g, marked(g, g.Transpose(g.input, perm=perm)))


@cases("opset", [7, 10, 12, 22])
def test_identity_and_dropout(agrees, opset):
    g = Graph([1, 3], opset)
    if opset < 12:
        dropped, _ = g.Dropout(g.input, ratio=0.5, outputs=2)
    else:
        dropped = g.Dropout(g.input, np.float32(0.5), np.False_, seed=1)
    agrees(g, g.Identity(dropped))


def test_casts_that_change_nothing(agrees):
    g = Graph([1, 3], opset=19)
    bias = g.CastLike(g.weights(3).astype(np.float16), g.input)
    scale = g.Cast([2, -3, 4], to=TensorProto.FLOAT)
    value = g.Mul(g.Add(g.Cast(g.input, to=TensorProto.FLOAT), bias), scale)
    agrees(g, g.Cast(value, to=TensorProto.DOUBLE))


@cases("axis", [0, 1, 2, -1])
def test_concat(agrees, axis):
    g = Graph([1, 2, 3])
    empty = g.Slice(g.input, [0], [0], [axis])
    parts = [empty, g.Relu(g.input), g.weights(1, 2, 3), empty, g.input]
    agrees(g, marked(g, g.Concat(*parts, axis=axis)))


@cases("opset", [9, 10, 13])
@cases(
    "lists",
    [
        {"starts": [0, 1], "ends": [1, 3]},
        {"starts": [1], "ends": [LAST], "axes": [2]},
        {"starts": [-3, -100], "ends": [-1, 2], "axes": [2, 1]},
    ],
)
def test_slice(agrees, opset, lists):
    g = Graph([1, 4, 5], opset)
    agrees(g, marked(g, g.moved("Slice", g.input, 10, **lists)))


@cases("step", [1, 2, 7, -1, -2, -7])
def test_slice_clamps_every_pair_of_ends(agrees, step):
    g = Graph([1, 4])
    ends = [-LAST - 1, -6, -5, -4, -2, -1, 0, 1, 3, 4, 5, 2**40]
    pairs = itertools.product(ends, ends)
    slices = [g.Slice(g.input, [start], [end], [-1], [step]) for start, end in pairs]
    agrees(g, g.Concat(*slices, axis=1))


def test_slice_with_int32_steps_and_no_axes(agrees):
    g = Graph([1, 6])
    agrees(g, g.Slice(g.input, np.int32([0, 1]), np.int32([1, 6]), "", np.int32([1, 2])))


@cases("opset", [11, 13, 18])
@cases("split", [None, [1, 2, 3], [4, 0, 2]])
def test_split(agrees, opset, split):
    g = Graph([1, 6, 2], opset)
    lists = {"split": split} if split else {}
    attributes = {"axis": -2, "num_outputs": 3 if opset >= 18 and not split else None}
    parts = g.moved("Split", g.input, 13, outputs=3, attributes=attributes, **lists)
    agrees(g, g.Concat(*parts[::-1], axis=1))


def test_an_uneven_split_has_a_smaller_last_part(agrees):
    g = Graph([1, 7], opset=18)
    agrees(g, g.Concat(*g.Split(g.input, axis=1, num_outputs=3, outputs=3)[::-1], axis=1))


@cases("axis", [1, -1])
@cases("indices", [1, -1, [2, 0, 2], [[0, -3], [1, 2]]])
def test_gather(agrees, axis, indices):
    g = Graph([1, 3, 4])
    agrees(g, marked(g, g.Gather(g.input, indices, axis=axis)))


@cases("target", [[1], [4], [2, 1, 4], [2, 2, 3, 1]])
def test_expand(agrees, target):
    g = Graph([1, 3, 1])
    agrees(g, marked(g, g.Expand(g.input, target)))


@cases("indices, shape", [([[0, 2], [0, -3]], [2, 4]), ([[[0, 1, 3]]], [1, 1]), ([[0]], [1, 3, 4])])
def test_scatter(agrees, indices, shape):
    g = Graph([1, 3, 4])
    updates = g.Slice(g.Reshape(g.Tanh(g.input), [-1]), [0], [int(np.prod(shape))])
    agrees(g, marked(g, g.ScatterND(g.input, indices, g.Reshape(updates, shape))))


@cases("indices", [[[0, 2], [0, -3]], [[[0, 1, 3]]], [[0]]])
def test_gather_along_the_first_axes(agrees, indices):
    g = Graph([1, 3, 4])
    agrees(g, marked(g, g.GatherND(g.input, indices)))


@cases("axis", [1, -1])
def test_gather_and_scatter_elements(agrees, axis):
    g, indices = Graph([1, 3, 4]), [[[2, 0], [-2, 1]]]
    updates = g.Tanh(g.GatherElements(g.input, indices, axis=axis))
    agrees(g, marked(g, g.ScatterElements(g.input, [[[0, 1], [1, -1]]], updates, axis=axis)))


@cases("operator", ["Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
def test_ranges_remainders_and_comparisons_of_sizes(agrees, operator):
    g = Graph([1, 7])
    indices = g.Range(-3, g.Gather(g.Shape(g.input), 1), 2)
    chosen = g.Where(g.Not(g.node(operator, indices, 1)), g.Mod(indices, 4), 6)
    agrees(g, g.Gather(g.input, chosen, axis=1))


def test_tile(agrees):
    g = Graph([1, 2, 3])
    agrees(g, marked(g, g.Tile(g.input, [2, 3, 2])))


def test_where_with_a_constant_condition(agrees):
    g = Graph([1, 3])
    agrees(g, marked(g, g.Where(np.array([[True], [False]]), g.input, g.weights(3))))


@cases(
    "operator, since", [("ReduceSum", 13), ("ReduceMean", 18), ("ReduceMin", 18), ("ReduceMax", 18)]
)
@cases("opset", [11, 13, 18])
@cases("axes", [None, [1], [-1], [3, 1]])
@cases("keepdims", [None, 0])
def test_reductions(agrees, operator, since, opset, axes, keepdims):
    g = Graph([1, 2, 3, 4], opset)
    lists = {"axes": axes} if axes else {}
    value = g.moved(operator, g.input, since, attributes={"keepdims": keepdims}, **lists)
    agrees(g, marked(g, value))


@cases("operator", ["ReduceSum", "ReduceMean"])
@cases("noop", [0, 1])
def test_reductions_over_an_empty_list_of_axes(agrees, operator, noop):
    g = Graph([1, 2, 3], opset=18)
    agrees(g, marked(g, g.node(operator, g.input, [], noop_with_empty_axes=noop)))


def test_constants_in_every_form(agrees):
    g = Graph([1, 3])
    value = g.Add(g.input, g.Constant(value=numpy_helper.from_array(g.weights(3))))
    value = g.Mul(g.Sub(value, g.Constant(value_floats=[1.0, 2, 3])), g.Constant(value_float=0.3))
    value = g.Add(g.Add(value, g.ConstantOfShape([3])), g.Cast(g.Size(value), to=TensorProto.FLOAT))
    value = g.Reshape(value, g.Constant(value_ints=[3, 1]))
    agrees(g, g.Gather(value, g.Constant(value_int=0), axis=1))


@cases("start, end", [(1, None), (None, -1), (-2, 9), (-9, 2), (3, 1)])
def test_part_of_a_shape(agrees, start, end):
    g = Graph([1, 2, 3, 4], opset=15)
    sizes = g.Cast(g.Shape(g.input, start=start, end=end), to=TensorProto.FLOAT)
    agrees(g, g.Concat(g.Reshape(g.input, [-1]), sizes, axis=0))


@cases("operator", ["Softmax", "LogSoftmax"])
@cases(
    "opset, shape, axis",
    [
        (11, [1, 4], None),
        (11, [1, 2, 3], None),
        (11, [1, 4], 0),
        (11, [1, 1, 4], -1),
        (13, [1, 1, 4], None),
        (13, [1, 4, 1], 1),
    ],
)
def test_softmax_then_shape_operators(agrees, operator, opset, shape, axis):
    g = Graph(shape, opset)
    value = g.node(operator, g.input, axis=axis)
    agrees(g, g.Identity(g.Transpose(g.Flatten(g.Reshape(value, g.Shape(value))))))


@cases("dtype, tolerance", [(np.float32, 2e-5), (np.float64, 2e-5), (np.float16, 1e-2)])
@cases("raw", [True, False])
def test_stored_types(agrees, dtype, tolerance, raw):
    g = Graph([1, 4], dtype=dtype, raw=raw)
    value = g.dense(g.Relu(g.dense(g.input, 4, 5)), 5, 3)
    agrees(g, g.Gather(g.Gather(value, [2, 0], axis=1), np.int32([-1, 0]), axis=1), None, tolerance)


@cases("raw", [True, False])
def test_bfloat16_weights(agrees, raw):
    g = Graph([1, 3], raw=raw)
    stored = g.weights(3).astype(onnx.helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))
    agrees(g, g.Add(g.input, g.Cast(stored, to=TensorProto.FLOAT)))
