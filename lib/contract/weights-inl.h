// How each encoding of weights becomes a vector of floats. Included like math-inl.h. The backend
// also defines to_high_half(v), which shifts each lane left by 16 bits, and high_half(v), which
// clears its low 16.
//
// A Row is one row of a panel. It has `lanes` and `vectors`, and reads from the place of vector v:
//   words(v)        a whole vector of 32 bits a lane
//   halves(v)       16 bits a lane, into the low halves
//   f16(v)          16 bits a lane, converted from f16

template <typename Row>
TURNPIKE_INLINE auto decode_weights(WeightStorage storage, Row& row, int v) {
  if (storage == WeightStorage::f32) return row.words(v);
  if (storage == WeightStorage::f16) return row.f16(v);
  // A bf16 is the high half of a float.
  if (!is_paired(storage, row.lanes, v, row.vectors)) return to_high_half(row.halves(v));
  return v % 2 == 0 ? to_high_half(row.words(v)) : high_half(row.words(v - 1));
}
