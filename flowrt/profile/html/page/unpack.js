// The inverse of packing.py: a JSON document, some of whose values are columns of integers.

export async function unpack(base64) {
  const letters = atob(base64);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < packed.length; i++) packed[i] = letters.charCodeAt(i);
  const inflating = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflating).arrayBuffer());
  const end = bytes.indexOf(0);
  const planes = bytes.subarray(end + 1);
  const json = new TextDecoder().decode(bytes.subarray(0, end));
  return JSON.parse(json, (_, value) => (value?.$column ? column(planes, value.$column) : value));
}

function column(planes, [offset, length, width, holdsSteps]) {
  const values = new Float64Array(length); // Times outgrow 32 bits.
  for (let plane = 0; plane < width; plane++) {
    const weight = 256 ** plane;
    const first = offset + plane * length;
    for (let i = 0; i < length; i++) values[i] += planes[first + i] * weight;
  }
  for (let i = 0, previous = 0; i < length; i++) {
    const half = Math.ceil(values[i] / 2);
    const signed = half * 2 === values[i] ? half : -half;
    values[i] = previous = holdsSteps ? previous + signed : signed;
  }
  return values;
}

/** Give a table its `start` and `end`, which travel as gaps and durations. */
export function withTimes(table) {
  const start = new Float64Array(table.gap.length);
  const end = new Float64Array(start.length);
  for (let i = 0, now = 0; i < start.length; i++) {
    start[i] = now += table.gap[i];
    end[i] = now += table.duration[i];
  }
  return { ...table, start, end };
}
