"""Object graphs: taken apart into columns, and put together in place, as a copy or from a file.

`walk` takes a graph apart, breadth first, so a long chain needs no deep recursion. Objects of one
class are handled together, a column at a time, so the work for each object is done in C. `build`
puts the columns together again. A `Kind` knows one sort of object, and a `Catalog` finds the kind.
"""
