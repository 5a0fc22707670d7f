// The jail's system call filter, as classic BPF. It does what namespaces and resource limits cannot: the limit on
// processes does not bind root, and the limit on memory overlooks shared mappings and socket buffers.
import { constants } from "node:os";
import { ALLOWED, CLONE, MMAP, type Numbers } from "./system-calls.js";

type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];

const ARCHITECTURES: Partial<Record<NodeJS.Architecture, { readonly audit: number; readonly column: 0 | 1 }>> = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
};

const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
const [CLONE_THREAD, MAP_SHARED, MAP_GROWSDOWN] = [0x10000, 0x1, 0x100];

/** Offsets in the kernel's `seccomp_data`. Of an argument, only the low half is read. */
const [NUMBER, ARCHITECTURE] = [0, 4];
const argument = (index: number): number => 16 + 8 * index;

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const failWith = (errno: number): Instruction => [RETURN, 0, 0, 0x50000 | errno];
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];
const FORBID = failWith(constants.errno.EPERM);
/** On this answer, libc and libuv fall back from a newer call to an older one. */
const UNKNOWN = failWith(constants.errno.ENOSYS);

function encode([code, ifTrue, ifFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(ifTrue, 2);
  bytes.writeUInt8(ifFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}

/** Undefined on an architecture whose numbers are not known. */
export function seccompFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const on = (call: Numbers, ...verdict: Instruction[]): Instruction[] => {
    const number = call[architecture.column];
    return number === undefined ? [] : [[IF_EQUAL, 0, verdict.length, number], ...verdict];
  };
  const program: Instruction[] = [
    load(ARCHITECTURE),
    [IF_EQUAL, 1, 0, architecture.audit],
    UNKNOWN,
    load(NUMBER),
    ...on(CLONE, load(argument(0)), [IF_ANY_BIT, 0, 1, CLONE_THREAD], ALLOW, FORBID),
    ...on(MMAP, load(argument(3)), [IF_ANY_BIT, 0, 1, MAP_SHARED | MAP_GROWSDOWN], FORBID, ALLOW),
    ...Object.values(ALLOWED).flatMap((call) => on(call, ALLOW)),
    UNKNOWN,
  ];
  return Buffer.concat(program.map(encode));
}
