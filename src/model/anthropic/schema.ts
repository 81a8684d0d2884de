// From Sonnet 5.6 on, one keyword that JSON Schema does not know gets the whole request refused.
import { isRecord } from "../../../common/json.js";

type Schema = Record<string, unknown>;

const keywords = (list: string) => new Set(list.split(/\s+/));

const HOLD_SCHEMAS = keywords(`allOf anyOf oneOf not if then else items prefixItems contains additionalProperties
  propertyNames unevaluatedItems unevaluatedProperties contentSchema`);
const HOLD_NAMED_SCHEMAS = keywords("properties patternProperties dependentSchemas $defs definitions");
const HOLD_VALUES = keywords(`$schema $id $ref $anchor $dynamicRef $dynamicAnchor $comment type enum const multipleOf
  maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern maxItems minItems uniqueItems maxContains
  minContains maxProperties minProperties required dependentRequired format contentEncoding contentMediaType title
  description default deprecated readOnly writeOnly examples`);

function inner(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inner);
  return isRecord(value) ? standardSchema(value) : value;
}

/** Keeps only the keywords of JSON Schema 2020-12, and translates OpenAPI's `nullable` and `example`. */
export function standardSchema(schema: Schema): Schema {
  const kept: Schema = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLD_VALUES.has(keyword)) kept[keyword] = value;
    else if (HOLD_SCHEMAS.has(keyword)) kept[keyword] = inner(value);
    else if (HOLD_NAMED_SCHEMAS.has(keyword) && isRecord(value)) {
      kept[keyword] = Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]));
    }
  }
  if (schema.nullable === true && kept.type) kept.type = [...new Set([kept.type, "null"].flat())];
  if ("example" in schema) kept.examples ??= [schema.example];
  return kept;
}
