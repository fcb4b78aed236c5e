"""Whole networks, in the patterns that exporters write, compute what onnxruntime computes."""

import numpy as np
import onnx
import pytest
from graphs import Graph, marked, one_observation, run_each, session
from onnx import TensorProto, helper, numpy_helper

cases = pytest.mark.parametrize


@cases("batch", [1, "batch", None, -1])
def test_an_open_batch_size_is_one(agrees, batch):
    g = Graph([batch, 5])
    agrees(g, g.Softmax(g.dense(g.Relu(g.dense(g.input, 5, 8)), 8, 3)))


def test_stacked_frames_are_not_taken_for_a_batch(agrees):
    g = Graph([3, 5])
    frames = g.Relu(g.dense(g.input, 5, 4))
    agrees(g, g.dense(g.Flatten(frames, axis=0), 12, 3))


def test_a_column_vector_is_not_taken_for_a_batch(agrees):
    g = Graph([3, 1])
    agrees(g, g.Relu(g.MatMul(g.weights(3, 3), g.input)))


@cases("opset", [9, 17])
def test_pytorch_view_by_size(agrees, opset):
    g = Graph(["batch", 2, 3], opset)
    size = g.moved("Unsqueeze", g.Gather(g.Shape(g.input), 0), 13, axes=[0])
    agrees(g, g.dense(g.Reshape(g.input, g.Concat(size, [-1], axis=0)), 6, 3))


@cases("size", [1, 2])
def test_pytorch_squeeze_of_an_axis_whose_size_it_does_not_know(agrees, size):
    g = Graph(["batch", size, 3], opset=11)

    def branch(operator, **attributes):
        node = helper.make_node(operator, [g.input], [operator], **attributes)
        return helper.make_graph([node], operator, [], [onnx.ValueInfoProto(name=operator)])

    is_one = g.Equal(g.Gather(g.Shape(g.input), [1]), [1])
    value = g.If(is_one, then_branch=branch("Squeeze", axes=[1]), else_branch=branch("Identity"))
    shape = [1, 3] if size == 1 else [1, size, 3]
    agrees(g, marked(g, value), lambda x: np.append(x, shape))


def test_pytorch_softplus_is_read_unless_its_threshold_shows(agrees, safecount, tmp_path):
    def softplus(threshold):
        g = Graph([1, 8])
        beta = g.Constant(value_float=15.0)
        scaled = g.Mul(g.input, beta)
        soft = g.Div(g.Softplus(scaled), beta)
        return g, g.Where(g.Greater(scaled, np.float32(threshold)), g.input, soft)

    agrees(*softplus(20))
    g, output = softplus(2)
    onnx.save(g.model(output), path := tmp_path / "model.onnx")
    assert "Greater" in safecount.refusal(path, g.samples())


def test_arithmetic_on_sizes(agrees):
    g = Graph(["batch", 7])
    size = g.Gather(g.Shape(g.input), [1])
    half = g.Mul(g.Div(g.Sub(g.Add(size, [2]), [1]), [3]), [2])
    agrees(g, g.Slice(g.input, g.Div(g.Neg(size), [2]), g.Add(half, [2]), [1]))


def test_pytorch_dueling_head_with_expand(agrees):
    g = Graph(["batch", 5])
    hidden = g.Relu(g.dense(g.input, 5, 8))
    value, advantage = g.dense(hidden, 8, 1), g.dense(hidden, 8, 4)
    ones = g.ConstantOfShape(g.Shape([-1, 4]), value=numpy_helper.from_array(np.int64([1])))
    target = g.Where(g.Equal([-1, 4], g.Mul(ones, -1)), ones, [-1, 4])
    mean = g.Expand(g.ReduceMean(advantage, axes=[1]), g.Shape(advantage))
    agrees(g, g.Sub(g.Add(g.Expand(value, target), advantage), mean))


def test_tf2onnx_dense_layer_on_three_axes(agrees):
    g = Graph(["unk__6", 2, 5])
    sizes = g.Cast(g.Cast(g.Shape(g.input), to=TensorProto.FLOAT), to=TensorProto.INT32)
    free, inner = g.Gather(sizes, [0, 1]), g.Gather(sizes, [2])
    flat = g.Concat(g.ReduceProd(free), g.ReduceProd(inner), axis=0)
    product = g.MatMul(g.Reshape(g.input, g.Cast(flat, to=TensorProto.INT64)), g.weights(5, 3))
    target = g.Cast(g.Concat(free, np.int32([3]), axis=0), to=TensorProto.INT64)
    agrees(g, g.Relu(g.Add(g.Reshape(product, target), g.weights(3))))


@cases("features", [1, 4])
def test_skl2onnx_regressor_behind_a_scaler(agrees, features):
    g = Graph([None, 4])
    offset, scale = g.weights(2, features).tolist()
    scaled = g.Scaler(g.input, domain="ai.onnx.ml", offset=offset, scale=scale)
    value = g.MatMul(g.Cast(scaled, to=TensorProto.FLOAT), g.weights(4, 6))
    value = g.MatMul(g.Relu(g.Add(value, g.weights(1, 6))), g.weights(6, 1))
    agrees(g, g.Reshape(g.Add(value, g.weights(1, 1)), [-1, 1]))


def test_matlab_lists_its_weights_as_inputs(safecount, tmp_path):
    g = Graph([1, 1, 1, 5], opset=8)
    value = g.Flatten(g.Sub(g.input, g.weights(1, 1, 1, 5)))
    model = g.model(g.Relu(g.Add(g.MatMul(value, g.weights(5, 3)), g.weights(3))))
    for tensor in g.stored:
        listed = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        model.graph.input.insert(0, listed)
    onnx.save(model, path := tmp_path / "model.onnx")
    inputs = g.samples()
    wanted = run_each(session(path), inputs)
    np.testing.assert_allclose(safecount.eval(path, inputs), wanted, atol=1e-5)


def test_skip_connections_and_branches(agrees):
    g = Graph(["batch", 9])
    lidar, goal = g.Split(g.input, [7, 2], axis=1, outputs=2)
    hidden = g.Relu(g.dense(lidar, 7, 8))
    hidden = g.Relu(g.Add(hidden, g.dense(g.Relu(g.dense(hidden, 8, 8)), 8, 8)))
    agrees(g, g.LogSoftmax(g.dense(g.Concat(hidden, goal, axis=1), 10, 3)))


def test_wide_layers_and_many_inputs(agrees):
    g = Graph(["batch", 1083])
    hidden = g.Relu(g.dense(g.Relu(g.dense(g.input, 1083, 512)), 512, 512))
    agrees(g, g.dense(hidden, 512, 2))


def test_an_unsupported_operator_that_the_output_does_not_need(agrees):
    g = Graph(["batch", 4])
    g.Sin(g.input)
    agrees(g, g.dense(g.input, 4, 2))


@cases("opset, shape, axis", [(13, [1, 2, 3], 1), (13, [1, 4], 0), (11, [1, 4, 1], 2)])
def test_a_softmax_across_the_actions_is_refused(safecount, tmp_path, opset, shape, axis):
    g = Graph(shape, opset)
    onnx.save(g.model(g.Softmax(g.input, axis=axis)), path := tmp_path / "model.onnx")
    assert "must be the last axis" in safecount.refusal(path, g.samples())


@cases("one_file", [True, False])
def test_external_data(safecount, tmp_path, one_file):
    g = Graph([1, 4])
    shifted = g.Add(g.input, g.Constant(value=numpy_helper.from_array(g.weights(4), "shift")))
    model, inputs = g.model(g.dense(shifted, 4, 2)), g.samples()
    wanted = run_each(session(model.SerializeToString()), inputs)
    external = {"all_tensors_to_one_file": one_file, "size_threshold": 0, "convert_attribute": True}
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="stored0", **external)
    np.testing.assert_allclose(safecount.eval(path, inputs), wanted, atol=1e-5)
    (tmp_path / "stored0").write_bytes(b"cut")
    assert "but `stored0` holds only 3" in safecount.refusal(path, inputs)


@cases(
    "family, count", [("acasxu", 45), ("table1", 4), ("fleet", 24), ("mnistfc", 3), ("oval21", 3)]
)
def test_published_networks(safecount, data, family, count):
    paths = sorted((data / family).glob("*.onnx"))
    assert len(paths) == count
    rng = np.random.default_rng(0)
    for path in paths:
        runtime = session(path)
        shape = one_observation(runtime.get_inputs()[0].shape)
        inputs = rng.uniform(-0.5, 1.0, (20, *shape)).astype(np.float32)
        wanted = run_each(runtime, inputs)
        tolerance = 1e-4 * np.abs(wanted).max()
        outputs = safecount.eval(path, inputs)
        np.testing.assert_allclose(outputs, wanted, rtol=0, atol=tolerance, err_msg=path.name)
