/* Puts a code object into an arch's table. The assembler finds the file on its include path. */
#ifndef TWK_COMMON_ABI_EMBED_H
#define TWK_COMMON_ABI_EMBED_H

#ifdef TWK_WITHOUT_CODE
#define TWK_CONTENTS(file) ""
#define TWK_RESOURCES_OF(name) NULL
#else
#define TWK_CONTENTS(file) ".incbin \"" file "\"\n"
#define TWK_RESOURCES_OF(name) (&(const twi_resources)name##_resources) /* which resources.h defines */
#endif

/* Defines the local arrays `name` and `name`_end. */
#define TWK_EMBED(name, file)                                                                                         \
    __asm__(".pushsection .rodata\n.balign 64\n" #name ":\n" TWK_CONTENTS(file) #name "_end:\n.byte 0\n.popsection"); \
    __attribute__((visibility("hidden"))) extern const unsigned char(name)[], name##_end[]

/* The build gives a hash of the arch's compiler and its flags, so that the table's text does not depend on them. */
#define TWK_IDENTITY_OF(source_hash) (UINT64_C(source_hash) ^ TWK_COMPILER_HASH)

#endif
