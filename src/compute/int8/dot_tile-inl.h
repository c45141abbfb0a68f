// The loops of a DotKernel. This is included once for each instruction set, in a namespace that has
// its Sums, tile_rows, tile_vectors, load(), store(), repeat() and add_dots().

inline void multiply(const DotProduct& product) {
    constexpr Index vector_bytes = sizeof(Sums);
    constexpr Index vector_lanes = vector_bytes / 4;
    const DotProduct p = product;
    const std::int8_t* upcoming = next_panel(p, tile_vectors * vector_lanes);
    for (Index row = 0; row < p.rows; row += tile_rows) {
        const auto a = rows_of_tile<tile_rows>(p, row);
        Sums sums[tile_rows][tile_vectors];
        DUSKNET_EACH(r, tile_rows) {
            DUSKNET_EACH(v, tile_vectors) {
                sums[r][v] = load(p.start + v * vector_lanes);
            }
        }
        const std::int8_t* b = p.b;
        for (const Index run : p.a_runs) {
            for (Index k = run; k < run + p.run_length; k += 4, b += tile_vectors * vector_bytes) {
                __builtin_prefetch(upcoming, 0, 2);
                upcoming += tile_vectors * vector_lanes;
                Sums panel[tile_vectors];
                DUSKNET_EACH(v, tile_vectors) {
                    panel[v] = load(b + v * vector_bytes);
                }
                DUSKNET_EACH(r, tile_rows) {
                    const Sums values = repeat(four_bytes(a[r] + k));
                    DUSKNET_EACH(v, tile_vectors) {
                        sums[r][v] = add_dots(sums[r][v], values, panel[v]);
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
