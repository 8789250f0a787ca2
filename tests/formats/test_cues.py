from epochwatch.formats.records import cues


def test_every_python_finds_the_same_words_also_where_they_overlap():
    names = [("loss", 1), ("val_loss", 2), ("val_loss", 3), ("ss=", 4), ("époque", 5)]
    for search in (cues.search, cues.plain_search):
        assert search(names)("val_loss=0.0 epoch") == {1, 2, 3, 4}
        assert search(names)("époque 0") == {5}
        assert search(names)("los") == set()
