"""Packs a case's arrays and scalars into the one buffer that every language can address alike."""

import numpy as np

FENCE_POST = 0x5AFE5AFE  # between the arrays, where a write past the end of one lands


class Layout:
    """The buffer starts with a word for each name: the scalar, or where the array starts."""

    def __init__(self, contents):
        self.contents, self.spans = contents, {}
        words = np.zeros(len(contents), np.uint32)
        for index, (name, content) in enumerate(contents.items()):
            if isinstance(content, np.ndarray):
                words = np.append(words, np.full(4 - len(words) % 4, FENCE_POST, np.uint32))
                words[index], self.spans[name] = len(words), slice(len(words), len(words) + content.nbytes // 4)
                words = np.append(words, content.view(np.uint32))
            else:
                words[index] = content
        self.words = words

    def declarations(self):
        return " ".join(
            f"ws_ptr {name} = WORDS + WS_AT(WORDS + {index}u);"
            if name in self.spans
            else f"uint {name} = WS_AT(WORDS + {index}u);"
            for index, name in enumerate(self.contents)
        )

    def unpack(self, words):
        outside = np.ones(len(words), bool)
        for span in self.spans.values():
            outside[span] = False
        assert np.array_equal(words[outside], self.words[outside]), "a write landed outside every array"
        return {name: words[span].view(self.contents[name].dtype) for name, span in self.spans.items()}
