/* The AICPU task queue, word by word: R ranks of C cores prepare, commit and wait for T tasks of one round each.
 * With -DNO_BARRIER the worker finalizes without meeting the other cores. A hang is an invalid end state.
 */
#define STOP 2
#define MARKER 9

typedef Queue {
    byte message[T + 1];
    byte allowed[T + 1];
    byte finished[T + 1];
    byte started;   /* rounds that this rank's server has begun */
    byte at_barrier
}
Queue rank[R];

proctype core(byte r; bool worker) {
    byte slot;
    for (slot : 0 .. T - 1) {
        if
        :: worker -> rank[r].message[slot] = 1; rank[r].allowed[slot] = 1
        :: else
        fi;
        rank[r].finished[slot] >= 1
    }
#ifndef NO_BARRIER
    rank[r].at_barrier++;
    rank[r].at_barrier == C;
#endif
    if
    :: worker ->
        rank[r].message[T] = STOP;
        rank[r].finished[T] == MARKER;
        for (slot : 0 .. T) { rank[r].finished[slot] = 0 }
    :: else
    fi
}

proctype server(byte r) {
    byte slot, peer;
    do
    :: atomic { rank[r].message[slot] == 1 -> rank[r].message[slot] = 0 };
       atomic { rank[r].allowed[slot] >= 1 -> rank[r].allowed[slot] = 0; rank[r].started++ };
       atomic {
           for (peer : 0 .. R - 1) { rank[peer].started > slot }
           peer = 0
       };
       atomic { rank[r].finished[slot] = 1; slot++ }
    :: atomic { rank[r].message[slot] == STOP -> rank[r].message[slot] = 0 };
       rank[r].finished[slot] = MARKER;
       break
    od
}

init {
    byte r, c;
    atomic {
        for (r : 0 .. R - 1) {
            run server(r);
            for (c : 0 .. C - 1) { run core(r, c == 0) }
        }
    }
}
