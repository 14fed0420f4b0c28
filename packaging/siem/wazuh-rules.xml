<!-- For /var/ossec/etc/rules/. The agent needs a localfile block with the log_format json
     and the location /var/log/sensor/events.json. -->
<group name="sensor,ids,">
  <rule id="110000" level="0">
    <decoded_as>json</decoded_as>
    <field name="event.dataset">^sensor$</field>
    <description>Sensor event</description>
  </rule>
  <rule id="110010" level="0">
    <if_sid>110000</if_sid>
    <field name="event.action">^alert$</field>
    <description>Sensor alert</description>
  </rule>
  <rule id="110011" level="3">
    <if_sid>110010</if_sid>
    <field name="sensor.tier">^LOW_RISK$</field>
    <description>Sensor, LOW_RISK: $(message)</description>
  </rule>
  <rule id="110012" level="6">
    <if_sid>110010</if_sid>
    <field name="sensor.tier">^MODERATE_RISK$</field>
    <description>Sensor, MODERATE_RISK: $(message)</description>
  </rule>
  <rule id="110013" level="9">
    <if_sid>110010</if_sid>
    <field name="sensor.tier">^HIGH_RISK$</field>
    <description>Sensor, HIGH_RISK: $(message)</description>
  </rule>
  <rule id="110014" level="12">
    <if_sid>110010</if_sid>
    <field name="sensor.tier">^CRITICAL$</field>
    <description>Sensor, CRITICAL: $(message)</description>
  </rule>
  <rule id="110015" level="15">
    <if_sid>110010</if_sid>
    <field name="sensor.tier">^COMPROMISED$</field>
    <description>Sensor, COMPROMISED: $(message)</description>
  </rule>
  <rule id="110020" level="14">
    <if_sid>110000</if_sid>
    <field name="event.action">^escalation$</field>
    <description>Sensor: $(message)</description>
  </rule>
</group>
