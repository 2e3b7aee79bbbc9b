<?xml version="1.0" encoding="UTF-8"?>
<collection xmlns="http://www.loc.gov/MARC21/slim">
  <record>
    <leader>00000nam a2200000   4500</leader>
    <controlfield tag="001">n001</controlfield>
    <datafield ind1=" " ind2=" " tag="041">
      <subfield code="a">ger</subfield>
    </datafield>
    <datafield ind1="0" ind2="0" tag="245">
      <subfield code="a">Jazz für Saxophon und Klavier</subfield>
    </datafield>
    <datafield ind1=" " ind2=" " tag="520">
      <subfield code="a">Zwanzig Stücke zum Improvisieren, mit Akkorden und Hinweisen zum Zusammenspiel.</subfield>
    </datafield>
  </record>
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
  </record>
</collection>
