/** Remembers a pure function of an object that never changes, for as long as that object lives. */
export function memoized<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}

export const sum = <Each>(values: readonly Each[], pick: (value: Each) => number): number =>
  values.reduce((total, value) => total + pick(value), 0);

/** Bounds a large LRU cache by its number of entries. Its own `max` would allocate room for all of them at once. */
export const atMost = (entries: number) => ({ maxSize: entries, sizeCalculation: () => 1 });
