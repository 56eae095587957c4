/* Instance packs: instances and element ops that `tilewright-codegen build` compiled apart from the library. */
#ifndef TILEWRIGHT_PACK_H
#define TILEWRIGHT_PACK_H

#include <tilewright/base.h>

/* Adds a pack's instances and element ops to the registry, for the life of the process. A pack is code, so load only
 * one that you trust. Those that TW_PACKS lists, with ':' between them, are loaded without this call.
 *
 * Devices that are open gain the instances, and plans that exist stay as they are. An instance or an op that is already
 * there is left as it is, so loading a pack again does nothing. A failure adds nothing: TW_ERROR_IO is a file that
 * cannot be read, is no pack or is damaged, and TW_ERROR_UNSUPPORTED a pack for another version or processor, or one
 * with another definition of an op. None of a damaged pack's code runs, nor of one for another version. */
TW_API tw_status tw_pack_load(const char *path);

#endif
