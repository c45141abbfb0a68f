<annotation>
<filename>BloodImage_00224.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>122</xmin><ymin>65</ymin><xmax>194</xmax><ymax>146</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>151</xmin><ymin>44</ymin><xmax>167</xmax><ymax>65</ymax></bndbox></object>
</annotation>
