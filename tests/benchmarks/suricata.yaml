%YAML 1.1
---
# No rules, and flow records only. Memory caps are raised so that it tracks every flow, as the sensor does.
outputs:
  - eve-log:
      enabled: yes
      filetype: regular
      filename: eve.json
      types: [flow]
stats: {enabled: no}
flow: {memcap: 2gb, hash-size: 1048576}
stream: {memcap: 2gb, checksum-validation: no, reassembly: {memcap: 1gb, depth: 1mb}}
max-pending-packets: 8192
af-packet:
  - {interface: eth0, threads: 1, cluster-id: 99, cluster-type: cluster_flow, use-mmap: yes, tpacket-v3: yes, ring-size: 20000}
