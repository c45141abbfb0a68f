// The loops of a DotKernel. This is included once for each instruction set, in a namespace that
// has:
//   tile_rows, tile_vectors, vector_lanes   the tile's size
//   steps_at_once, load_values()            how much of a row is read in one go, and that reading
//   repeat()                                one step of that, for every column
//   load_panel(), load_sums(), store(), add_dots()

inline void multiply(const DotProduct& product) {
    constexpr Index vector_bytes = step_values * vector_lanes;
    const DotProduct p = product;
    const std::int8_t* upcoming = next_panel(p, tile_vectors * vector_lanes);
    for (Index row = 0; row < p.rows; row += tile_rows) {
        const auto a = rows_of_tile<tile_rows>(p, row);
        Sums sums[tile_rows][tile_vectors];
        DUSKNET_EACH(r, tile_rows) {
            DUSKNET_EACH(v, tile_vectors) {
                sums[r][v] = load_sums(p.start + v * vector_lanes);
            }
        }
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            for (Index k = run; k < run + p.run_length; k += steps_at_once * step_values) {
                __builtin_prefetch(upcoming, 0, 2);
                upcoming += vector_lanes * tile_vectors * steps_at_once;
                decltype(load_values(p.a)) values[tile_rows];
                DUSKNET_EACH(r, tile_rows) {
                    values[r] = load_values(a[r] + k);
                }
                DUSKNET_EACH(step, steps_at_once) {
                    decltype(load_panel(b)) panel[tile_vectors];
                    DUSKNET_EACH(v, tile_vectors) {
                        panel[v] = load_panel(b + v * vector_bytes);
                    }
                    b += tile_vectors * vector_bytes;
                    DUSKNET_EACH(r, tile_rows) {
                        const auto repeated = repeat(values[r], step);
                        DUSKNET_EACH(v, tile_vectors) {
                            sums[r][v] = add_dots(sums[r][v], repeated, panel[v]);
                        }
                    }
                }
            }
        }
        DUSKNET_EACH(r, tile_rows) {
            DUSKNET_EACH(v, tile_vectors) {
                store(sums[r][v], p.sums + (row + r) * sums_stride + v * vector_lanes);
            }
        }
    }
}
