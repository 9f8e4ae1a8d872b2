// The bounded forms of the C library's functions. Those that give an `errno_t` write nothing if the room is too small.
#pragma once

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL

inline errno_t memmove_s(void* to, size_t room, const void* from, size_t bytes) {
    if (to == nullptr || from == nullptr) return EINVAL;
    return bytes > room ? ERANGE : (memmove(to, from, bytes), EOK);
}
inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes) {
    return memmove_s(to, room, from, bytes);
}
inline errno_t memset_s(void* to, size_t room, int value, size_t bytes) {
    if (to == nullptr) return EINVAL;
    return bytes > room ? ERANGE : (memset(to, value, bytes), EOK);
}
inline errno_t strncpy_s(char* to, size_t room, const char* from, size_t most) {
    if (to == nullptr || from == nullptr) return EINVAL;
    const size_t length = strnlen(from, most);
    return length >= room ? ERANGE : (memmove(to, from, length), to[length] = 0, EOK);
}
inline errno_t strcpy_s(char* to, size_t room, const char* from) { return strncpy_s(to, room, from, room); }
inline errno_t strcat_s(char* to, size_t room, const char* from) {
    const size_t length = strnlen(to, room);
    return strcpy_s(to + length, room - length, from);
}

// These give the length, or -1 if the text is cut.
inline int vsnprintf_s(char* to, size_t room, size_t most, const char* format, va_list values) {
    const size_t limit = most < room ? most + 1 : room;
    const int length = vsnprintf(to, limit, format, values);
    return size_t(length) < limit ? length : -1;
}
inline int snprintf_s(char* to, size_t room, size_t most, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf_s(to, room, most, format, values);
    va_end(values);
    return length;
}
#define sprintf_s(to, room, ...) snprintf_s(to, room, room, __VA_ARGS__)
