"""The networks on a GPU against plain float32 PyTorch on it, and `embedding` against the CPU."""

import torch

from benchmarks import networks
from benchmarks.harness import print_rows
from napari_endoscc.features.device import choose_device, compute_dtype
from napari_endoscc.features.embedding import MAPS, Embedder
from napari_endoscc.imaging.prepare import prepare_frame
from napari_endoscc.samples.cle import cle_sequence
from napari_endoscc.samples.nbi import nbi_frame


def embedding_rows(device):
    nbi = prepare_frame(nbi_frame(0, 0, shape=(1072, 1920)).image, "nbi")
    cle = prepare_frame(cle_sequence(0, 1, shape=(576, 576)).frames[0], "cle")

    def row(work, describe):
        def on(name):
            return lambda: (MAPS.clear(), describe(Embedder(name)))

        return networks.side_by_side(f"{work}, against the CPU", on(device.type), on("cpu"), 3, 3)

    return [
        row("`embedding` of a 1920×1072 frame", lambda embedder: embedder.windows(nbi, 100)),
        row("`embedding` of a 576-pixel CLE frame", lambda embedder: embedder.cells(cle)),
    ]


def main():
    device = choose_device()
    if device.type == "cpu":
        print("There is no GPU here.")
        return
    print(torch.cuda.get_device_name() if device.type == "cuda" else "MPS", compute_dtype(device))
    print_rows([*networks.measure(device), *embedding_rows(device)])


if __name__ == "__main__":
    main()
