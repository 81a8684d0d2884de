// Writes an ONNX graph with one input and one output. The field numbers are those of onnx.proto.

type Field = [number: number, value: number | string | Uint8Array];
type Constant = Float32Array | Int8Array | BigInt64Array;
/** Whole numbers, or lists of them. */
type Attributes = Record<string, number | number[]>;

const IR_VERSION = 8;
const OPSETS = { "": 17, "com.microsoft": 1 };
const ELEMENT = { float32: 1, int8: 3, int64: 7 };
const ATTRIBUTE = { int: 2, ints: 7 };

export const INPUT = "input";
export const OUTPUT = "output";

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);

function message(...fields: Field[]): Buffer {
  const parts = fields.flatMap(([number, value]) => {
    if (typeof value === "number") return [Buffer.from([...varint(number << 3), ...varint(value)])];
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    return [Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes];
  });
  return Buffer.concat(parts);
}

const repeated = (number: number, values: Field[1][]): Field[] => values.map((value) => [number, value]);

const attribute = ([name, value]: [string, number | number[]]): Buffer =>
  typeof value === "number"
    ? message([1, name], [3, value], [20, ATTRIBUTE.int])
    : message([1, name], ...repeated(8, value), [20, ATTRIBUTE.ints]);

const floatTensor = (name: string): Buffer => message([1, name], [2, message([1, message([1, ELEMENT.float32])])]);

/** Each method adds a value to the graph, and returns its name. */
export class OnnxGraph {
  readonly #nodes: Buffer[] = [];
  readonly #constants: Buffer[] = [];

  constant(values: Constant, shape = [values.length]): string {
    const name = `constant${this.#constants.length}`;
    const type = values instanceof Float32Array ? "float32" : values instanceof Int8Array ? "int8" : "int64";
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    this.#constants.push(message(...repeated(1, shape), [2, ELEMENT[type]], [8, name], [9, bytes]));
    return name;
  }

  /** An operator outside the standard is written with its domain: `com.microsoft:Gelu`. */
  node(operator: string, inputs: string[], attributes: Attributes = {}, name = `node${this.#nodes.length}`): string {
    const [type = "", domain = ""] = operator.split(":").reverse();
    const described = Object.entries(attributes).map(attribute);
    this.#nodes.push(message(...repeated(1, inputs), [2, name], [4, type], ...repeated(5, described), [7, domain]));
    return name;
  }

  toBytes(): Buffer {
    const graph = message(
      ...repeated(1, this.#nodes),
      [2, "encoder"],
      ...repeated(5, this.#constants),
      [11, floatTensor(INPUT)],
      [12, floatTensor(OUTPUT)],
    );
    const opsets = Object.entries(OPSETS).map(([domain, version]) => message([1, domain], [2, version]));
    return message([1, IR_VERSION], [7, graph], ...repeated(8, opsets));
  }
}
