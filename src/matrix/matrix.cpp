#include "matrix/matrix.h"

#include "base/fail.h"
#include "matrix/elementwise.h"

namespace dusknet {
namespace {

void check_size(Index rows, Index columns) {
    constexpr double most_cells = 1e15;
    if (rows < 0 || columns < 0 ||
        static_cast<double>(rows) * static_cast<double>(columns) > most_cells) {
        fail("a matrix cannot be {}x{}", rows, columns);
    }
}

}  // namespace

Matrix::Matrix(std::shared_ptr<Buffer> buffer, Device& device, Index rows, Index columns,
               Index leading)
    : buffer_(std::move(buffer)),
      device_(&device),
      rows_(rows),
      columns_(columns),
      leading_(std::max<Index>(leading, 1)) {}

Matrix::Matrix(Index rows, Index columns, Device& device)
    : Matrix(uninitialized(rows, columns, device)) {
    fill(*this, 0);
}

Matrix Matrix::uninitialized(Index rows, Index columns, Device& device) {
    check_size(rows, columns);
    auto buffer = std::make_shared<Buffer>(rows * columns);
    buffer->access(device, Access::overwrite);  // allocate before threads can share it
    return {std::move(buffer), device, rows, columns, columns};
}

Matrix Matrix::from_rows(std::initializer_list<std::initializer_list<float>> rows, Device& device) {
    Matrix matrix =
        uninitialized(std::ssize(rows), rows.size() == 0 ? 0 : std::ssize(*rows.begin()), device);
    for (Index i = 0; i < matrix.rows(); ++i) {
        matrix.row(i).set_values(rows.begin()[i]);
    }
    return matrix;
}

Matrix Matrix::wrap(float* cells, Index rows, Index columns, Index row_stride, Device& device) {
    check_size(rows, columns);
    row_stride = row_stride == 0 ? columns : row_stride;
    if (row_stride < columns || (cells == nullptr && rows * columns > 0)) {
        fail("wrap: a {}x{} matrix needs memory, with rows at least {} floats apart, not {}", rows,
             columns, columns, row_stride);
    }
    const Index reach = rows * columns == 0 ? 0 : (rows - 1) * row_stride + columns;
    return {std::make_shared<Buffer>(reach, device, cells), device, rows, columns, row_stride};
}

std::string Matrix::shape_text() const {
    return fmt::format("{}x{}", rows_, columns_);
}

float* Matrix::data() const {
    return span().modify();
}

Span Matrix::span() const {
    if (!buffer_) {
        fail("a Matrix was used before it was given a size");
    }
    const Span whole(*buffer_, *device_);
    return size() == 0
               ? whole.part(0, 0)
               : whole.part(offset_, (rows_ - 1) * row_step() + (columns_ - 1) * column_step() + 1);
}

Matrix Matrix::block(Index first_row, Index first_column, Index rows, Index columns) const {
    if (std::min({first_row, first_column, rows, columns}) < 0 || rows > rows_ - first_row ||
        columns > columns_ - first_column) {
        fail("{}x{} cells from row {}, column {} are not within a {} matrix", rows, columns,
             first_row, first_column, shape_text());
    }
    Matrix view = *this;
    view.offset_ += first_row * row_step() + first_column * column_step();
    view.rows_ = rows;
    view.columns_ = columns;
    return view;
}

Matrix Matrix::row_slice(Index first, Index count) const {
    return block(first, 0, count, columns_);
}

Matrix Matrix::column_slice(Index first, Index count) const {
    return block(0, first, rows_, count);
}

Matrix Matrix::row(Index i) const {
    return row_slice(i, 1);
}

Matrix Matrix::column(Index j) const {
    return column_slice(j, 1);
}

Matrix Matrix::transposed() const {
    Matrix view = *this;
    std::swap(view.rows_, view.columns_);
    view.transposed_ = !transposed_;
    return view;
}

Matrix Matrix::reshaped(Index rows, Index columns) const {
    check_size(rows, columns);
    if (rows * columns != size()) {
        fail("cannot reshape {} to {}x{}", shape_text(), rows, columns);
    }
    if (size() > 0 &&
        ((columns_ > 1 && column_step() != 1) || (rows_ > 1 && row_step() != columns_))) {
        fail("cannot reshape this {} view, which is transposed or has gaps; clone() it first",
             shape_text());
    }
    Matrix view(buffer_, *device_, rows, columns, columns);
    view.offset_ = offset_;
    return view;
}

Matrix Matrix::clone() const {
    return copy(*this);
}

Matrix Matrix::to(Device& device) const {
    // The buffer itself brings the cells over, and a copy then leaves the old device behind.
    Matrix seen_there = clone();
    if (&device == device_) {
        return seen_there;
    }
    seen_there.device_ = &device;
    return seen_there.clone();
}

Matrix Matrix::resized(Index rows, Index columns) const {
    Matrix result(rows, columns, *device_);
    const Index kept_rows = std::min(rows, rows_);
    const Index kept_columns = std::min(columns, columns_);
    copy(block(0, 0, kept_rows, kept_columns), result.block(0, 0, kept_rows, kept_columns));
    return result;
}

Matrix Matrix::tiled(Index times_down, Index times_across) const {
    check_size(times_down, times_across);
    Matrix result = uninitialized(rows_ * times_down, columns_ * times_across, *device_);
    for (Index j = 0; j < times_across && times_down > 0; ++j) {
        copy(*this, result.block(0, j * columns_, rows_, columns_));
    }
    for (Index i = 1; i < times_down; ++i) {
        copy(result.row_slice(0, rows_), result.row_slice(i * rows_, rows_));
    }
    return result;
}

float Matrix::get(Index i, Index j) const {
    const Matrix cell = block(i, j, 1, 1);
    return device_->gpu() == nullptr ? *cell.span().read() : cell.values()[0];
}

void Matrix::set(Index i, Index j, float value) const {
    const Matrix cell = block(i, j, 1, 1);
    if (device_->gpu() == nullptr) {
        *cell.data() = value;
    } else {
        fill(cell, value);
    }
}

std::vector<float> Matrix::values() const {
    const Matrix packed = clone();
    const float* first = packed.span().on(host()).read();
    return {first, first + size()};
}

void Matrix::set_values(std::span<const float> values) const {
    if (std::ssize(values) != size()) {
        fail("cannot set a {} matrix from {} values", shape_text(), values.size());
    }
    const Matrix given = uninitialized(rows_, columns_, *device_);
    std::copy(values.begin(), values.end(), given.span().on(host()).overwrite());
    copy(given, *this);
}

}  // namespace dusknet
