"""Files that are easy to misread."""
from support.table import Case, table

test_chrome = table({
    "an array need not be closed": Case(
        '[{"ph":"X","cat":"c","name":"a","pid":1,"tid":2,"ts":5,"dur":7},\n', "query {} c:",
        ["tid", "ts_ns", "dur_ns"], [(2, 5000, 7000)]),
})
