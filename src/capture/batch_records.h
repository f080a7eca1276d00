// What the encoder and the decoder of batches must agree on. batch.h describes the format.
#pragma once

#include "capture/batch.h"

namespace dt {

enum Bit { Deleted, Updated, Whole, FirstNull };

// The bits of each column in the second half of a whole update.
enum UpdateBit { Changed, BecameNull, UpdateBits };

// A reference begins as an external varlena does, with one of these in place of the tag.
enum class ReferenceTag : uint8 { Alone = 'R', BeforeValue = 'V' };

constexpr int bytes_for(int bits)
{
    return (bits + 7) / 8;
}

} // namespace dt
