# ogbg-molhiv. Atoms exchange messages with their rings, and with the bonds outside those.
data:
  source:
    class_path: poolx.data.OGB
    init_args: {name: molhiv}
  batch_size: 128
model:
  network:
    class_path: poolx.models.Hierarchical
    init_args:
      width: 64
      layers: 0
      dropout: 0.5
      readout: mean
      levels:
        - pool:
            select:
              class_path: poolx.select.Original
              init_args:
                selector:
                  class_path: poolx.select.Cycles
                  init_args: {max_size: 6, loose_edges: true}
            reduce: mean
            connect: null
          layers: 2
          exchange: true
          embed_size: true
  members: 5  # One network's score swings by 0.01 from seed to seed.
  optimizer: muon
  lr: 0.002
  schedule: linear
trainer:
  max_epochs: 15
