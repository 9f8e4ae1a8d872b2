// Stand-ins for the C library's functions that touch memory, print or keep state. The linker sends a call of `f` to
// `__wrap_f` for each such name in this folder.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

using namespace hccl_sched::abi;

extern "C" {

void* __real_memmove(void*, const void*, size_t);
void* __real_memset(void*, int, size_t);
int __real_memcmp(const void*, const void*, size_t);
size_t __real_fread(void*, size_t, size_t, FILE*);
size_t __real_fwrite(const void*, size_t, size_t, FILE*);
int __real_vfprintf(FILE*, const char*, va_list);

HCCL_SCHED_INLINE void* Move(void* to, const void* from, size_t bytes) {
    const bool toStack = OnStack(to, bytes), fromStack = OnStack(from, bytes);
    const bool moved = bytes == 0 || (!(toStack && fromStack) && Send(toStack ? kFetch : kMove, to, from, bytes));
    return moved ? to : __real_memmove(to, from, bytes);
}

HCCL_SCHED_INLINE void* Fill(void* to, int value, size_t bytes) {
    Store(to, bytes);
    return __real_memset(to, value, bytes);
}

// The first side is compared from a copy, because a load is good only until the next one.
HCCL_SCHED_INLINE int Compare(const void* a, const void* b, size_t bytes) {
    char copy[1024];
    for (size_t at = 0; at < bytes; at += sizeof copy) {
        const size_t piece = bytes - at < sizeof copy ? bytes - at : sizeof copy;
        Move(copy, static_cast<const char*>(a) + at, piece);
        Load(static_cast<const char*>(b) + at, piece);
        if (const int order = __real_memcmp(copy, static_cast<const char*>(b) + at, piece)) return order;
    }
    return 0;
}

HCCL_SCHED_INLINE unsigned char Byte(const void* bytes, size_t at) {
    const volatile unsigned char* address = static_cast<const unsigned char*>(bytes) + at;
    Load(address, 1, kPlain);
    return *address;
}

HCCL_SCHED_INLINE size_t Find(const void* bytes, unsigned char wanted, size_t most) {
    size_t at = 0;
    while (at < most && Byte(bytes, at) != wanted) at++;
    return at;
}

HCCL_SCHED_INLINE int CompareText(const char* a, const char* b, size_t most) {
    for (size_t at = 0; at < most; at++) {
        const int left = Byte(a, at), right = Byte(b, at);
        if (left != right || left == 0) return left - right;
    }
    return 0;
}

void* __wrap_memcpy(void* to, const void* from, size_t bytes) { return Move(to, from, bytes); }
void* __wrap_memmove(void* to, const void* from, size_t bytes) { return Move(to, from, bytes); }
void* __wrap_mempcpy(char* to, const void* from, size_t bytes) {
    return static_cast<char*>(Move(to, from, bytes)) + bytes;
}
void* __wrap_memset(void* to, int value, size_t bytes) { return Fill(to, value, bytes); }
void __wrap_bzero(void* to, size_t bytes) { Fill(to, 0, bytes); }
void* hccl_sched_memmove(void* to, const void* from, size_t bytes) { return Move(to, from, bytes); }
void* hccl_sched_memset(void* to, int value, size_t bytes) { return Fill(to, value, bytes); }
void* __tsan_memcpy(void* to, const void* from, size_t bytes) { return Move(to, from, bytes); }
void* __tsan_memmove(void* to, const void* from, size_t bytes) { return Move(to, from, bytes); }
void* __tsan_memset(void* to, int value, size_t bytes) { return Fill(to, value, bytes); }
int __wrap_memcmp(const void* a, const void* b, size_t bytes) { return Compare(a, b, bytes); }
int __wrap_bcmp(const void* a, const void* b, size_t bytes) { return Compare(a, b, bytes); }
int __wrap_strcmp(const char* a, const char* b) { return CompareText(a, b, ~size_t(0)); }
int __wrap_strncmp(const char* a, const char* b, size_t most) { return CompareText(a, b, most); }
size_t __wrap_strlen(const char* text) { return Find(text, 0, ~size_t(0)); }
size_t __wrap_strnlen(const char* text, size_t most) { return Find(text, 0, most); }
void* __wrap_strcpy(char* to, const char* from) { return Move(to, from, Find(from, 0, ~size_t(0)) + 1); }

void* __wrap_strncpy(char* to, const char* from, size_t bytes) {
    const size_t length = Find(from, 0, bytes);
    Fill(to + length, 0, bytes - length);
    return Move(to, from, length);
}

const void* __wrap_memchr(const char* bytes, int wanted, size_t most) {
    const size_t at = Find(bytes, wanted, most);
    return at < most ? bytes + at : nullptr;
}

// In pieces, so that only the bytes that the file has count as written.
size_t __wrap_fread(char* to, size_t size, size_t count, FILE* file) {
    char piece[16384];
    size_t done = 0;
    for (size_t got = 1; got != 0; done += got) {
        const size_t rest = size * count - done;
        got = __real_fread(piece, 1, rest < sizeof piece ? rest : sizeof piece, file);
        Move(to + done, piece, got);
    }
    return size == 0 ? 0 : done / size;
}

size_t __wrap_fwrite(const void* from, size_t size, size_t count, FILE* file) {
    Load(from, size * count);
    return __real_fwrite(from, size, count, file);
}

HCCL_SCHED_INLINE int Print(FILE* file, const char* format, va_list values) {
    if (file != stdout && file != stderr) return __real_vfprintf(file, format, values);
    char* text = nullptr;
    const int bytes = vasprintf(&text, format, values);
    if (bytes < 0) return bytes;
    Send(kPrint, text, bytes);
    free(text);
    return bytes;
}

int __wrap_vfprintf(FILE* file, const char* format, va_list values) { return Print(file, format, values); }
int __wrap_vprintf(const char* format, va_list values) { return Print(stdout, format, values); }

int __wrap_fprintf(FILE* file, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int bytes = Print(file, format, values);
    va_end(values);
    return bytes;
}

int __wrap_printf(const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int bytes = Print(stdout, format, values);
    va_end(values);
    return bytes;
}

// Each host function and core has a generator of its own, which starts afresh in each execution.
int __wrap_rand() { return rand_r(reinterpret_cast<unsigned*>(Send(kRandomState))); }
void __wrap_srand(unsigned seed) { *reinterpret_cast<unsigned*>(Send(kRandomState)) = seed; }

int __wrap_puts(const char* text) { return __wrap_printf("%s\n", text); }
int __wrap_putchar(int character) { return __wrap_printf("%c", character) < 0 ? EOF : character; }

}  // extern "C"
