<?xml version="1.0" encoding="UTF-8"?>
<collection xmlns="http://www.loc.gov/MARC21/slim">
  <record>
    <leader>00000nam a2200000   4500</leader>
    <controlfield tag="001">n002</controlfield>
    <datafield ind1=" " ind2=" " tag="041">
      <subfield code="a">eng</subfield>
    </datafield>
    <datafield ind1="0" ind2="0" tag="245">
      <subfield code="a">Songs from the terraces</subfield>
    </datafield>
    <datafield ind1=" " ind2=" " tag="520">
      <subfield code="a">The chants and anthems that echo round the ground on match day, and where their tunes came from.</subfield>
    </datafield>
    <datafield ind1=" " ind2="7" tag="650">
      <subfield code="a">football</subfield>
      <subfield code="0">football</subfield>
      <subfield code="2">local</subfield>
    </datafield>
    <datafield ind1=" " ind2="7" tag="650">
      <subfield code="a">fans</subfield>
      <subfield code="0">fans</subfield>
      <subfield code="2">local</subfield>
    </datafield>
    <datafield ind1=" " ind2="7" tag="650">
      <subfield code="a">music</subfield>
      <subfield code="0">music</subfield>
      <subfield code="2">local</subfield>
    </datafield>
  </record>
</collection>
