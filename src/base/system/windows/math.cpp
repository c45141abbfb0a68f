// With the older C library, msvcrt, MinGW links its own x87 code for these, which takes several
// times as long. This takes that library's instead.

#include <_mingw.h>

#ifndef _UCRT

#define DUSKNET_FROM_MSVCRT(name) \
    asm(".text\n.globl " #name "\n" #name ": jmp *__imp_" #name "(%rip)");

DUSKNET_FROM_MSVCRT(exp)
DUSKNET_FROM_MSVCRT(expf)
DUSKNET_FROM_MSVCRT(log)
DUSKNET_FROM_MSVCRT(logf)
DUSKNET_FROM_MSVCRT(pow)
DUSKNET_FROM_MSVCRT(powf)
DUSKNET_FROM_MSVCRT(sin)
DUSKNET_FROM_MSVCRT(sinf)
DUSKNET_FROM_MSVCRT(cos)
DUSKNET_FROM_MSVCRT(cosf)

#endif
