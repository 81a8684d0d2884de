// A BERT encoder as an ONNX graph: from the embeddings of one text's tokens to that text's vector.
import { INPUT, OnnxGraph, OUTPUT } from "./onnx.js";
import { quantized, type Weights } from "./weights.js";

export type BertConfig = { hidden_size: number; num_attention_heads: number; num_hidden_layers: number };

/** Seven bits: with eight, sums of products overflow on x86 processors that lack VNNI. */
const WEIGHT_LIMIT = 63;

export function bertGraph(weights: Weights, config: BertConfig): Buffer {
  const { hidden_size: width, num_attention_heads: heads, num_hidden_layers: layers } = config;
  const graph = new OnnxGraph();
  const integers = (...values: number[]) => graph.constant(BigInt64Array.from(values, BigInt));
  const add = (a: string, b: string) => graph.node("Add", [a, b]);

  function normalized(input: string, name: string): string {
    const parameters = ["weight", "bias"].map((part) => graph.constant(weights.rows(`${name}.LayerNorm.${part}`)));
    return graph.node("LayerNormalization", [input, ...parameters]);
  }

  function linear(input: string, name: string): string {
    const [matrix, bias] = [weights.rows(`${name}.weight`), weights.rows(`${name}.bias`)];
    const [outputs, inputs] = [bias.length, matrix.length / bias.length];
    const [transposed, scales] = [new Int8Array(matrix.length), new Float32Array(outputs)];
    for (let row = 0; row < outputs; row++) {
      const { levels, scale } = quantized(matrix.subarray(row * inputs, (row + 1) * inputs), WEIGHT_LIMIT);
      for (let column = 0; column < inputs; column++) transposed[column * outputs + row] = levels[column] as number;
      scales[row] = scale;
    }
    const parameters = [graph.constant(transposed, [inputs, outputs]), graph.constant(scales)];
    return add(graph.node("com.microsoft:DynamicQuantizeMatMul", [input, ...parameters]), graph.constant(bias));
  }

  function attention(input: string, name: string): string {
    function byHead(part: string, perm: number[]): string {
      const split = graph.node("Reshape", [linear(input, `${name}.self.${part}`), integers(-1, heads, width / heads)]);
      return graph.node("Transpose", [split], { perm });
    }
    const products = graph.node("MatMul", [byHead("query", [1, 0, 2]), byHead("key", [1, 2, 0])]);
    const scores = graph.node("Mul", [products, graph.constant(Float32Array.of((width / heads) ** -0.5))]);
    const mixed = graph.node("MatMul", [graph.node("Softmax", [scores]), byHead("value", [1, 0, 2])]);
    const joined = graph.node("Reshape", [graph.node("Transpose", [mixed], { perm: [1, 0, 2] }), integers(-1, width)]);
    return normalized(add(input, linear(joined, `${name}.output.dense`)), `${name}.output`);
  }

  function feedForward(input: string, name: string): string {
    const inner = graph.node("com.microsoft:Gelu", [linear(input, `${name}.intermediate.dense`)]);
    return normalized(add(input, linear(inner, `${name}.output.dense`)), `${name}.output`);
  }

  const table = weights.rows("embeddings.position_embeddings.weight");
  const length = graph.node("Shape", [INPUT], { end: 1 });
  const positions = graph.node("Slice", [graph.constant(table, [table.length / width, width]), integers(0), length]);
  const segment = graph.constant(weights.rows("embeddings.token_type_embeddings.weight", 0, 1));
  let state = normalized(add(add(INPUT, positions), segment), "embeddings");
  for (let layer = 0; layer < layers; layer++) {
    const name = `encoder.layer.${layer}`;
    state = feedForward(attention(state, `${name}.attention`), name);
  }
  graph.node("ReduceMean", [state], { axes: [0] }, OUTPUT);
  return graph.toBytes();
}
