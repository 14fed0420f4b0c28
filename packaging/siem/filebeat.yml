# An input for Filebeat on the sensor's machine. Load index-template.json first.
filebeat.inputs:
  - type: filestream
    id: sensor
    paths: [/var/log/sensor/events.json, /var/log/sensor/events.json.1]
    index: "sensor-%{+yyyy.MM.dd}"
    # By default a file is not read until it holds 1,024 bytes, so a first alert could sit unseen.
    prospector.scanner.fingerprint.length: 256
    parsers:
      - ndjson:
          target: ""
          overwrite_keys: true
          add_error_key: true
    processors:
      # An event that is sent twice is then stored once.
      - fingerprint:
          fields: [event.id]
          target_field: "@metadata._id"
