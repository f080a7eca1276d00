// SQL's text[], without nulls.
#pragma once

#include "pg/spi.h"

namespace dt {

inline Argument text_array(const Vector<Text> &texts)
{
    Vector<Datum> elements = texts.map([](Text item) { return CStringGetTextDatum(item); });
    return {TEXTARRAYOID, PointerGetDatum(construct_array(elements.data(), elements.length(),
                                                          TEXTOID, -1, false, TYPALIGN_INT))};
}

inline Vector<Text> array_texts(Datum array)
{
    Datum *elements = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
                      nullptr, &count);
    Vector<Text> texts;
    for (Datum element : std::span(elements, count))
        texts.push_back(TextDatumGetCString(element));
    return texts;
}

} // namespace dt
